"""The participant's window, mouse and keyboard."""
