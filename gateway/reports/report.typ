// The layout of the PDF report. `pdf.py` builds its data.
#let report = json(bytes(sys.inputs.report))
#let title = "Quorum compliance report"
#let quiet = luma(90)
#let rule = 0.4pt + luma(200)

#set document(title: title)
#set text(font: report.fonts, fallback: false, size: 9.5pt, top-edge: 0.9em, bottom-edge: -0.25em, overhang: false)
#set par(leading: 0.3em)
#set page(paper: "a4", margin: 18mm, footer: context text(fill: quiet)[
  #title #h(1fr) #counter(page).display("1 / 1", both: true)
])
#show heading.where(level: 2): set block(above: 1.6em, below: 0.6em)

// A long word in a script that breaks only at spaces would run off the page.
#let long-word = regex("[\\S--[\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Thai}\\p{Lao}\\p{Khmer}\\p{Myanmar}]]{26,}")
#let recorded-text(it) = {
  show long-word: word => word.text.clusters().chunks(12).map(part => text(part.join())).join(box())
  set text(lang: it.lang, dir: if it.rtl { rtl } else { ltr })
  set align(start)
  block(width: 100%, it.text)
}

#let pairs(named) = grid(
  columns: (20mm, 1fr),
  row-gutter: 0.35em,
  ..named.map(((name, value)) => (text(fill: quiet, name), recorded-text(value))).flatten(),
)

= #title
#pairs(report.about)
#if report.has_code_points [
  A character that is invisible, or that no installed font has, is shown as its code point, in the form [U+XXXX].
]

#for it in report.tables {
  heading(level: 2, it.title)
  if it.rows == () [None.] else {
    table(
      columns: (26mm,) * (it.names.len() - 1) + (1fr,) + (auto,) * it.counts.len(),
      align: (x, _) => if x < it.names.len() { left } else { right },
      stroke: (_, _) => (bottom: rule),
      inset: (x: 5pt, y: 3pt),
      table.header(..(it.names + it.counts).map(strong)),
      ..it.rows.map(row => row.names.map(recorded-text) + row.counts).flatten(),
    )
  }
}

#for it in report.lists {
  heading(level: 2, it.title)
  block(sticky: it.records != (), it.note)
  for record in it.records {
    block(width: 100%, stroke: (top: rule), inset: (top: 4pt), spacing: 0.8em, {
      block(below: 0.35em, sticky: true)[#strong(record.id) #h(1fr) #record.time UTC]
      pairs(record.parts)
    })
  }
}
