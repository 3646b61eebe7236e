// This runs before the first paint, so that a chosen theme never flashes the other one.
"use strict";
{
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const apply = (theme) => {
    if (theme) root.dataset.theme = theme;
    else delete root.dataset.theme;
  };
  apply(localStorage.getItem("theme"));

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    if (!button) return;
    button.hidden = false;
    // The second press goes back to following the system.
    button.addEventListener("click", () => {
      const system = systemIsDark.matches ? "dark" : "light";
      const other = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
      const theme = other === system ? "" : other;
      localStorage.setItem("theme", theme);
      apply(theme);
    });
  });
}
