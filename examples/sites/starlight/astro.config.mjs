import starlight from "@astrojs/starlight";

export default {
  integrations: [
    starlight({
      title: "Starlight",
      pagefind: false,
      components: { Head: "./src/components/Head.astro" },
      head: [
        {
          tag: "script",
          attrs: {
            src: "/kubepen/kubepen-example.js",
            defer: true,
            "data-shell": true,
            "data-mirror": "https://project.example/examples/=/examples/",
          },
        },
      ],
    }),
  ],
};
