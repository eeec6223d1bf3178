//! Contract reads against nodes as they really are.
