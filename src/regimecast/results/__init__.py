"""What a run says, derived on demand."""
