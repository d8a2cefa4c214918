"""The app that the screens run in, and what they share."""
