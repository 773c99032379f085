export default {
  title: "Docusaurus",
  url: "https://project.example",
  baseUrl: "/",
  themes: ["@docusaurus/theme-classic"],
  plugins: [["@docusaurus/plugin-content-docs", { routeBasePath: "/" }]],
  themeConfig: {
    navbar: { title: "Docusaurus" },
    colorMode: { respectPrefersColorScheme: true },
    prism: { additionalLanguages: ["bash"] },
  },
  scripts: [
    {
      src: "/kubepen/kubepen-example.js",
      defer: true,
      "data-shell": "",
      "data-mirror": "https://project.example/examples/=/examples/",
    },
  ],
};
