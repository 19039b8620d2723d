// The theme, the sidebar and its menus. It runs before the page is drawn, so nothing flashes.
{
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const isWide = matchMedia("(min-width: 80rem)");

  const applyTheme = () => {
    const theme = localStorage.theme ?? "auto";
    root.classList.toggle("dark", theme === "auto" ? systemIsDark.matches : theme === "dark");
    for (const button of document.querySelectorAll("[data-theme]")) {
      button.ariaPressed = button.dataset.theme === theme;
    }
  };
  const applySidebar = () =>
    root.classList.toggle("sidebar-flipped", isWide.matches && localStorage.sidebar === "hidden");
  const closeMenus = (except) => {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
  };

  applyTheme();
  applySidebar();
  document.addEventListener("DOMContentLoaded", () => {
    applyTheme();
    document.querySelector("#nav-sidebar-apps [aria-current]")?.scrollIntoView({ block: "nearest" });
  });
  systemIsDark.addEventListener("change", applyTheme);
  isWide.addEventListener("change", applySidebar);

  document.addEventListener("click", ({ target }) => {
    closeMenus(target);
    if (target.dataset.theme) {
      localStorage.theme = target.dataset.theme;
      applyTheme();
    } else if (target.matches("[data-sidebar]")) {
      const isFlipped = root.classList.toggle("sidebar-flipped");
      if (isWide.matches) localStorage.sidebar = isFlipped ? "hidden" : "shown";
    } else if (!target.closest("#nav-sidebar")) {
      applySidebar();
    }
  });
  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    closeMenus(null);
    applySidebar();
  });
}
