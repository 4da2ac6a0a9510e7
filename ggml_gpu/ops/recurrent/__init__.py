"""The ops of recurrent models."""
