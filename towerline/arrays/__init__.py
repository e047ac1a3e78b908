"""Operations on NumPy arrays that several steps share."""
