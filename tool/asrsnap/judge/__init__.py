"""(snapshots, transcripts, tolerances) -> a comparison. Nothing here reads or writes a file."""
