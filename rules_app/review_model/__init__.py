"""What a connected model does for reviewers in the background. All of it is a suggestion."""
