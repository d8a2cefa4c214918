"""What `top`, `watch` and the live demo share."""
