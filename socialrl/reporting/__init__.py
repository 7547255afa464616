"""The figures and the HTML page, made from a results folder."""
