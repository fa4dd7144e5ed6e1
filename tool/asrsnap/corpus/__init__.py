"""Reading clips.csv, files of transcripts and audio. Nothing here changes the corpus."""
