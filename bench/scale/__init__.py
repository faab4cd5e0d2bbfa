"""How indexing and linking grow from 500 tables to 10,000."""
