// Lays out the report that cognival/report/pdf.py passes as JSON. Strings are shown, never evaluated.
#let report = json(bytes(sys.inputs.report))
#let soft = rgb("#56606b")

#set document(title: report.title)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10.5pt, hyphenate: false)
#set page(paper: "a4", margin: (x: 18mm, y: 20mm), footer: context text(8pt, soft)[
  #report.title #h(1fr) #counter(page).display()
])
#set heading(numbering: "1.1")
#show heading: set block(above: 1.5em, below: 0.9em)
#show figure: set block(above: 1.4em, below: 1.4em)
#show figure.caption: it => block(width: 100%, sticky: it.kind == table, align(left, text(9pt, it)))
#show figure.where(kind: table): set figure.caption(position: top)

// A hash or an address has no place to break, so it is cut into boxes that a line can end between.
#let breakable(body) = {
  show regex("[^\s]{35,}"): word => word.text.clusters().chunks(6).map(part => box(part.join())).join()
  body
}

// The type shrinks until every column has room for its widest cell.
#let fitted-table(data) = layout(room => {
  let (size, inset) = (9pt, 4pt)
  let widths = data.columns.map(column => {
    let samples = column.longest + column.heading.split().map(strong)
    calc.max(..samples.map(sample => measure(text(size, sample)).width)) + 2 * inset + 1pt
  })
  let scale = calc.min(1, room.width / widths.sum())
  let spare = calc.max(0pt, room.width - widths.sum())
  let wrapping = data.columns.filter(column => column.wraps).len()
  let extra(column) = if wrapping == 0 { calc.min(spare / widths.len(), 28pt) } else if column.wraps {
    spare / wrapping
  } else { 0pt }
  set text(size * scale)
  set par(leading: 0.45em)
  table(
    columns: widths.zip(data.columns).map(((width, column)) => width * scale + extra(column)),
    align: data.columns.map(column => if column.numeric { right } else { left }),
    inset: (x: inset * scale, y: 3pt),
    stroke: none,
    fill: (_, row) => if row > 0 and calc.even(row) { luma(246) },
    table.header(
      table.hline(stroke: 0.8pt),
      ..data.columns.map(column => table.cell(align: bottom, strong(column.heading))),
      table.hline(stroke: 0.4pt),
    ),
    ..data.rows.map(row => row.zip(data.columns).map(((cell, column)) => {
      if column.wraps { breakable(cell) } else { cell }
    })).flatten(),
    table.hline(stroke: 0.8pt),
  )
})

#let fitted-chart(svg) = layout(room => {
  let natural = measure(image(bytes(svg)))
  let scale = calc.min(1, room.width / natural.width, 220mm / natural.height)
  image(bytes(svg), width: natural.width * scale)
})

#let lay-out(item, level) = {
  if item.kind == "paragraph" {
    par(breakable(item.text))
  } else if item.kind == "bullets" {
    list(spacing: 0.9em, ..item.items.map(((lead, rest)) => breakable[#strong(lead + ".") #rest]))
  } else if item.kind == "listing" {
    text(9pt, raw(item.text, block: true))
  } else if item.kind == "figure" {
    figure(fitted-chart(item.svg), kind: image, caption: breakable(item.caption))
  } else if item.kind == "table" {
    // The twenty best and worst predicted words stay on one page.
    let long = item.rows.len() > 20 or item.rows.flatten().map(str.len).sum(default: 0) > 1500
    show figure: set block(breakable: long)
    figure(block(width: 100%, align(left, fitted-table(item))), kind: table, caption: breakable(item.caption))
  } else {
    let body = heading(level: level, item.title) + item.blocks.map(each => lay-out(each, level + 1)).join()
    if item.wide { page(flipped: true, body) } else { body }
  }
}

#text(20pt, strong(breakable(report.title)))
#v(-0.8em)
#text(soft, report.subtitle)

#lay-out(report.sections.first(), 1)
#block(breakable: false, outline(depth: 1))
#for section in report.sections.slice(1) { lay-out(section, 1) }
