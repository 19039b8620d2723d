"""Reading a document as passages that say where they came from. No database.

    files.read_file: what it is → process: a child, with caps → a format's reader → cutting

The child imports only its own format's library, and never Django, so that it starts quickly.
"""
