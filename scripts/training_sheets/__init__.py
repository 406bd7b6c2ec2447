"""Invented business sheets, and questions about them with computed answers."""
