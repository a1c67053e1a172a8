"""What wraps an event on a topic. Each format hands the fields inside to the mapper."""
