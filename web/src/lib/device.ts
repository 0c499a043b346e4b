export const hasTouchScreen = () => matchMedia("(pointer: coarse)").matches;

export const isApple = () => /Mac|iPhone|iPad/.test(navigator.userAgent);
