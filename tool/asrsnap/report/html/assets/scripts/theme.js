// The button that overrides the system's choice of light or dark. This runs before the page is drawn.

const rootStyle = document.documentElement.style;

/** A browser may refuse storage to a file or a frame, and the choice then lasts until the page is closed. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

rootStyle.colorScheme = withStorage((storage) => storage.getItem("asrsnap-theme")) ?? "";

document.addEventListener("click", (event) => {
  if (event.target.id !== "theme") return;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = rootStyle.colorScheme ? rootStyle.colorScheme === "dark" : systemIsDark;
  rootStyle.colorScheme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem("asrsnap-theme", rootStyle.colorScheme));
});
