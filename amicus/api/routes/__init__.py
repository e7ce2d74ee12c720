"""The routes, a module for each subject. Each is a few lines over the library."""
