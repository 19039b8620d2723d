from django.apps import AppConfig


class ContinuityConfig(AppConfig):
    name = "continuity"

    def ready(self) -> None:
        from cognition.signals import heard_from
        from continuity.services import erasing, follow_ups, gates
        from memory.signals import erased, words_erased
        from souls.signals import changing

        changing.connect(gates.guard)
        heard_from.connect(follow_ups.note_message)
        erased.connect(erasing.after_memories)
        words_erased.connect(erasing.after_words)
