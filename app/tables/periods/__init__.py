"""The one calendar: what a label such as 2023/24 or Fall 2023 means, and what comes after it."""
