"""The conversation store behind other libraries' interfaces. Each needs its own extra."""
