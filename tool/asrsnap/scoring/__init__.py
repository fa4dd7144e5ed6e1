"""Normalize, align and count. Nothing here touches a project."""
