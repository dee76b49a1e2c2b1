"""Taking forgotten values out of what a store holds, and out of what arrives later."""
