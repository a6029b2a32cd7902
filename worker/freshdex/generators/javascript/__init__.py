"""Read the values that JavaScript or TypeScript spells out, without running it."""
