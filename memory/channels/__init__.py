"""Chat apps, as far as they are stored: channels, their conversations, the inbox and the outbox."""
