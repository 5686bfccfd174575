"""Learners that keep their values in tables or n-tuples, and update them inside the kernel."""
