// Light or dark: the system's choice, until the visitor makes another.

const key = "kubepen-theme";
const { style } = document.documentElement;

function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {
    // Where storage is denied, the choice lasts as long as the page.
  }
}

withStorage((storage) => {
  style.colorScheme = storage.getItem(key) ?? "";
});

export function toggleTheme(): void {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  style.colorScheme = style.colorScheme === other ? "" : other;
  withStorage((storage) => storage.setItem(key, style.colorScheme));
}
