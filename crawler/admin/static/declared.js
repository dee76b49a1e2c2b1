// The options and reasons that the server declares. They are loaded once, before the first view is drawn.

export const declared = { options: null, reasons: {} };
