"""From text to tokens, for the spam filter and for columns of text."""

from widemargin.text.tokenizer import VERSION, terms, tokenize

__all__ = ["VERSION", "terms", "tokenize"]
