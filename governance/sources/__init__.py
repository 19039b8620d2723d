"""Keeping a soul's documents in step with a folder, an S3 prefix or a website.

    a listing → `syncing.begin_sync` → `take_file` for each that is due → `finish_sync`

A folder's owner drives those steps over REST; for the other two, the job in `pulling` does.
"""
