"""Reading natural language without a model: its language, sentences, words and values."""
