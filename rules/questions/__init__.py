"""What several rules ask about the source, and the tools that they share."""
