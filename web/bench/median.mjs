/** The middle one of some samples, or the larger of the middle two. */
export const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];
