// Swagger UI has a dark theme, but turns it on by a class and not by the system's setting.
const dark = matchMedia("(prefers-color-scheme: dark)");
dark.onchange = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.onchange();
