"""Coverage-guided fuzzing, and the tests under sanitizers. See docs/testing.md."""
