"""Admin screens for stories: the list, a single story, and the "Same story?" review queue."""
