from django.apps import AppConfig


class InnerLifeConfig(AppConfig):
    name = "memory.inner_life"
    label = "continuity"

    def ready(self) -> None:
        from governance.continuity import erasing
        from governance.continuity import services as gates
        from memory.inner_life.services import follow_ups
        from memory.learning.signals import heard_from
        from memory.signals import erased, words_erased
        from souls.signals import changing

        changing.connect(gates.guard)
        heard_from.connect(follow_ups.note_message)
        erased.connect(erasing.after_memories)
        words_erased.connect(erasing.after_words)
