export const hasTouchScreen = () => matchMedia("(pointer: coarse)").matches;

/** Held either way. */
export const isPhone = () => matchMedia("(pointer: coarse) and ((max-width: 44rem) or (max-height: 30rem))").matches;

export const isApple = () => /Mac|iPhone|iPad/.test(navigator.userAgent);
