title: Hugo
baseURL: /
publishDir: built
disableKinds: [taxonomy, term, rss, sitemap]
