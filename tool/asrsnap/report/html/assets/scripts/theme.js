// The button that overrides the system's choice of light or dark.

byId("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : systemIsDark;
  style.colorScheme = isDark ? "light" : "dark";
});
