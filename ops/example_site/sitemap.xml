<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><loc>http://127.0.0.1:8000/</loc></url>
  <url><loc>http://127.0.0.1:8000/borrowing.html</loc></url>
  <url><loc>http://127.0.0.1:8000/membership.html</loc></url>
  <url><loc>http://127.0.0.1:8000/workshop.html</loc></url>
  <url><loc>http://127.0.0.1:8000/api.html</loc></url>
</urlset>
