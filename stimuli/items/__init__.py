"""The items of an array: pictures, drawn shapes, and where they lie."""
