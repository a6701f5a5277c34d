-- One self-contained page: winners, figures, sortable tables, and where the results came from.
local Canvas = require "culua.report.canvas"
local core = require "culua.core"
local explanation = require "culua.report.explanation"
local influence = require "culua.report.influence"
local roofline = require "culua.report.roofline"
local summary = require "culua.report.summary"
local svg = require "culua.report.svg"
local tabulate = require "culua.report.tabulate"
local units = require "culua.units"
local util = require "culua.util"

local html = {}

local escape = Canvas.escape

-- A browser takes many seconds to lay out a long table, so the rest stays text until the page's script shows it.
local ROWS_AT_FIRST = 200
local SMALL = { width = 170, height = 130 }

---@param content Sheet
---@param out string[]
local function add_rows(content, out)
  local cells, columns = {}, content.columns
  local escaped = util.memoized(function(text) return escape(units.printable(text)) end)
  for r, row in ipairs(content.rows) do
    local is_shown, is_strong = r <= ROWS_AT_FIRST, content.strong and content.strong[row]
    for c = 1, #columns do
      cells[c] = escaped[columns[c].text(row) or ""]
      if is_shown then cells[c] = (columns[c].left and '<td class="left">' or "<td>") .. cells[c] end
    end
    if r == ROWS_AT_FIRST + 1 then out[#out + 1] = '</tbody></table></div><div class="rest" hidden>' end
    if is_shown then
      out[#out + 1] = (is_strong and '<tr class="best">' or "<tr>") .. table.concat(cells)
    else
      out[#out + 1] = (is_strong and "\n*\t" or "\n\t") .. table.concat(cells, "\t")
    end
  end
  out[#out + 1] = #content.rows > ROWS_AT_FIRST and "</div>" or "</tbody></table></div>"
end

---@param content Sheet
---@return string
function html.table(content)
  local out = { '<div class="sheet"><div class="scroll"><table><thead><tr>' }
  for _, column in ipairs(content.columns) do
    out[#out + 1] = ('<th%s><button type="button">%s</button></th>'):format(
      column.left and ' class="left"' or "",
      escape(column.title == "" and "note" or column.title)
    )
  end
  out[#out + 1] = "</tr></thead><tbody>\n"
  add_rows(content, out)
  out[#out + 1] = "</div>\n"
  for _, note in ipairs(content.notes or {}) do
    out[#out + 1] = ("<pre>%s</pre>\n"):format(escape(note))
  end
  return table.concat(out)
end

---@param made Figure
---@param size? Size
---@return string
function html.figure(made, size)
  local caption = #made.notes > 0 and "<figcaption>%s.</figcaption>" or "%s"
  local notes = table.concat(made.notes, "; "):gsub("^%l", string.upper)
  return ("<figure>%s%s</figure>\n"):format(svg.draw(made, size), caption:format(escape(notes)))
end

---@param figures Figure[]
---@param size? Size
---@return string
local function side_by_side(figures, size)
  local parts = util.map(figures, function(made) return html.figure(made, size) end)
  return ('<div class="figures">%s</div>\n'):format(table.concat(parts))
end

---@param results Results
---@param influences Influence[]
---@param out string[]
local function add_influences(results, influences, out)
  local is_ratio = influences[1].is_ratio
  out[#out + 1] = "<h2>Which axes matter</h2>\n" .. html.table(summary.axes(influences))
  out[#out + 1] = ("<p>A value's cost is its best row against the winner%s%s.%s</p>\n"):format(
    results.search ~= "all" and ", among the points that the search tried" or "",
    #results.groups > 1 and (", as a %s over the groups"):format(is_ratio and "geometric mean" or "mean") or "",
    #influences > 1 and " An axis's share is what it explains alone" .. (is_ratio and ", on a log scale." or ".") or ""
  )
  if #influences > 1 and #results.axes > 2 then out[#out + 1] = side_by_side(summary.profiles(influences), SMALL) end
end

---@param e gpu.Explanation
---@param out string[]
local function add_explanation(e, out)
  local facts = #e.kernels == 1 and explanation.facts(e.kernels[1]) or {}
  local headline = escape(explanation.headline(e))
  out[#out + 1] = ("<p><strong>%s</strong><br>%s</p>\n"):format(headline, table.concat(util.map(facts, escape), "<br>"))
  if #e.kernels > 1 then out[#out + 1] = html.table(explanation.kernels(e)) end
  for _, finding in ipairs(e.findings) do
    out[#out + 1] = ("<pre>%s</pre>\n"):format(escape(explanation.finding(finding, e)))
  end
  for _, note in ipairs(util.append({ explanation.all_clear(e) }, e.notes)) do
    out[#out + 1] = ("<p>%s</p>\n"):format(escape(note))
  end
  out[#out + 1] = side_by_side { roofline(e) }
  for _, listing in ipairs(explanation.listings(e.lines)) do
    out[#out + 1] = ('<h3>%s</h3>\n<div class="listing">%s</div>\n'):format(
      escape(listing.heading[1]),
      html.table(listing)
    )
  end
end

---@param results Results
---@param out string[]
local function add_sweep(results, out)
  local content, winners, influences = tabulate.sheet(results), summary.winners(results), influence.of(results)
  out[#out + 1] = ("<h1>%s</h1>\n<p>%s</p>\n"):format(
    escape(results.name),
    table.concat(util.map(content.heading, escape), "<br>", 2)
  )
  if results.stopped then out[#out + 1] = "<p><strong>The sweep stopped before its end.</strong></p>\n" end
  if winners then
    local title = #winners.rows > 1 and "Winner of each group" or "Winner"
    out[#out + 1] = ('<h2>%s</h2>\n<div class="winners">%s</div>\n'):format(title, html.table(winners))
  end
  for _, row in ipairs(explanation.rows(results)) do
    out[#out + 1] = ("<h2>Explanation %s</h2>\n"):format(escape(explanation.subject(results, row)))
    add_explanation(row.explanation, out)
  end
  if #influences > 0 then add_influences(results, influences, out) end
  out[#out + 1] = side_by_side(summary.figures(results, influences))
  if next(results.pareto) then
    local front = util.map(results.rows, function(row) return results.pareto[row] and row end)
    out[#out + 1] = "<h2>Pareto front</h2>\n" .. side_by_side(summary.fronts(results))
    out[#out + 1] = html.table { columns = content.columns, rows = front }
  end
  out[#out + 1] = ('<h2>Every point</h2>\n<div class="points">%s</div>\n'):format(html.table(content))
end

---@param run Run
---@param out string[]
local function add_provenance(run, out)
  local function fact(name, value)
    local text = value == nil and "" or units.label(value)
    if text ~= "" then out[#out + 1] = ("<dt>%s</dt><dd>%s</dd>\n"):format(escape(name), escape(text)) end
  end
  local header = run.header
  out[#out + 1] = ("<h2>Provenance%s</h2>\n<dl>\n"):format(run.path and " of " .. escape(run.path) or "")
  for _, key in ipairs { "started", "host", "culua", "seed", "shard", "timeout" } do
    fact(key, header[key])
  end
  fact("parameters", run.params)
  fact("--axis", header.axes)
  for _, id in ipairs(util.sorted_keys(run.devices)) do
    local device = run.devices[id]
    fact("device " .. id, { device.name, driver = device.driver, NVRTC = device.nvrtc })
  end
  out[#out + 1] = "</dl>\n"
  for _, file in ipairs(run.files) do
    out[#out + 1] = ("<details><summary>%s <small>%s, %s</small></summary><pre>%s</pre></details>\n"):format(
      escape(file.path),
      escape(file.role),
      escape(file.hash),
      file.role == "binary" and util.plural(#file.text, "byte") or escape(file.text)
    )
  end
end

---@param pieces (Results|string)[] sweeps, and what html.table and html.figure have made
---@param runs Run[]
---@return string
function html.page(pieces, runs)
  local out, title = {}, nil
  for _, piece in ipairs(pieces) do
    if type(piece) == "string" then
      out[#out + 1] = piece
    else
      title = title or piece.name
      add_sweep(piece, out)
    end
  end
  for _, run in ipairs(runs) do
    add_provenance(run, out)
  end
  local parts = { title = escape(title or "culua"), body = table.concat(out) }
  return (core.embedded("bindings/culua/report/report.html"):gsub("{{(%a+)}}", parts))
end

return html
