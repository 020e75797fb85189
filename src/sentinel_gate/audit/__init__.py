"""The audit trail: redaction, the hash chain, search and export."""
