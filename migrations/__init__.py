"""Numbered SQL files that build the job table. One that has been released is never edited."""
