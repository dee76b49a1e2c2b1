// The options, reasons and tables that the server declares. They are loaded once, before the first view is drawn.

export const declared = { options: null, reasons: {}, tables: [] };

export const optionNamed = (name) => declared.options?.find((option) => option.name === name);

/** The declaration behind a reason, which may have a status or a cause after it. */
export function reasonOf(stored) {
  const code = [stored, stored?.split(": ")[0].replace(/[\d ]+$/, "")].find((each) => Object.hasOwn(declared.reasons, each));
  return declared.reasons[code];
}
