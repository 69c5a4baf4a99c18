"""Chat models, on this machine or behind an endpoint."""

from textaug_kit.models.chat.local import chat_model
from textaug_kit.models.chat.prompts import Prompt

__all__ = ["Prompt", "chat_model"]
