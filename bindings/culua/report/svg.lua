-- Draws one figure in SVG, as a journal would print it: axes with units, a legend, and no other words.
local Canvas = require "culua.report.canvas"
local scales = require "culua.report.scales"
local units = require "culua.units"
local util = require "culua.util"

local svg = {}

local TOP, LINE_HEIGHT, LONGEST_NAME = 14, 18, 40
local MOST_MARKERS, SPARSE_MARKERS = 50, 10

-- Marker and dashes tell series apart; colour only repeats it. Each outline starts from the marker's middle.
local COLOURS = { "#0072b2", "#d55e00", "#009e73", "#000000", "#cc79a7", "#b8860b", "#6a3d9a", "#666666" }
local DASHES = { "none", "7 3", "2 2.5", "9 3 2 3", "4 4", "13 3", "8 2.5 2 2.5 2 2.5" }
local MARKERS = {
  "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z",
  "m-3.2-3.2h6.4v6.4h-6.4z",
  "m0-4.6l4.2 7.4h-8.4z",
  "m0-4.8l4 4.8l-4 4.8l-4-4.8z",
  "m0 4.6l4.2-7.4h-8.4z",
  "m-1.2-4.4h2.4v3.2h3.2v2.4h-3.2v3.2h-2.4v-3.2h-3.2v-2.4h3.2z",
  "m-4.6 0l7.4 4.2v-8.4z",
  "m-3.6-3.6h7.2l-7.2 7.2h7.2z",
}
-- viridis
local RAMP = { { 68, 1, 84 }, { 59, 82, 139 }, { 33, 145, 140 }, { 94, 201, 98 }, { 253, 231, 37 } }

---@class Size of the frame
---@field width number
---@field height number

---@class Frame: Size
---@field canvas Canvas
---@field left number
---@field right number
---@field bottom number
---@field foot number where the labels below it end

---@param ticks Tick[]
---@return string[]
local function labels_of(ticks)
  return util.map(ticks, function(tick) return tick.label end)
end

---Labels that would overlap are turned if they are names, and otherwise left out.
---@param frame Frame
---@param x PlotScale
---@param is_turned boolean
local function draw_x_axis(frame, x, is_turned)
  local canvas, free_from, below = frame.canvas, -math.huge, frame.bottom + 19
  for _, tick in ipairs(x.ticks) do
    local at = frame.left + frame.width * x.share(tick.value)
    local half = is_turned and 9 or Canvas.text_width { tick.label } / 2 + 2
    if at - half >= free_from then
      canvas:add('<path d="M%.1f %.1fv5" stroke="#000"/>', at, frame.bottom)
      if is_turned then
        canvas:turned_text(at + 3, below - 3, tick.label, "end", 45)
      else
        canvas:text(at, below, tick.label, "middle")
      end
      free_from = at + half
    end
  end
  below = below + 21 + (is_turned and 0.6 * Canvas.text_width(labels_of(x.ticks)) or 0)
  canvas:text(frame.left + frame.width / 2, below, Canvas.shorten(x.title, math.floor(frame.width / 6)), "middle")
  frame.foot = below + 10
end

---@param frame Frame
---@param y PlotScale
local function draw_y_axis(frame, y)
  local canvas, last = frame.canvas, math.huge
  for _, tick in ipairs(y.ticks) do
    local at = frame.bottom - frame.height * y.share(tick.value)
    if math.abs(at - last) >= Canvas.FONT_SIZE then
      local rule = '<path d="M%.1f %.1fH%.1f" stroke="#e6e6e6"/>'
      if not y.categories then canvas:add(rule, frame.left, at, frame.right) end
      canvas:add('<path d="M%.1f %.1fh-5" stroke="#000"/>', frame.left, at)
      canvas:text(frame.left - 8, at + 4.5, tick.label, "end")
      last = at
    end
  end
  local title = Canvas.shorten(y.title, math.floor(frame.height / 6) + 8)
  canvas:turned_text(17, TOP + frame.height / 2, title, "middle", 90)
end

---@param x PlotScale
---@param y PlotScale
---@param size Size
---@return Frame
local function draw_frame(x, y, size)
  local left, widest = 40 + Canvas.text_width(labels_of(y.ticks)), Canvas.text_width(labels_of(x.ticks))
  local is_named = type(x.ticks[1] and x.ticks[1].value) == "string"
  local is_turned = is_named and (widest + 4) * #x.ticks > size.width
  if is_turned then left = math.max(left, 0.7 * widest - size.width / #x.ticks / 2) end
  local frame = util.merged(size, { canvas = Canvas.new(), left = left, right = left + size.width })
  frame.bottom = TOP + size.height
  draw_y_axis(frame, y)
  draw_x_axis(frame, x, is_turned)
  frame.canvas:add('<path d="M%.1f %dV%.1fH%.1f" fill="none" stroke="#000"/>', left, TOP, frame.bottom, frame.right)
  return frame
end

---@param made Figure
---@return Scalar[] x
---@return number[] y
---@return number[] reach the ends of the error bars that will be drawn
local function values_of(made)
  local xs, ys, reach = {}, {}, {}
  for _, line in ipairs(made.lines) do
    for _, mark in ipairs(line.marks) do
      xs[#xs + 1], ys[#ys + 1] = mark.x, mark.y
      if mark.error and #line.marks <= MOST_MARKERS then
        util.append(reach, { mark.y - mark.error, mark.y + mark.error })
      end
    end
  end
  return xs, ys, reach
end

---@class Style attributes
---@field line string
---@field marker string
---@field bar string
---@field outline string the marker's path

---@param number integer
---@return Style
local function style_of(number)
  local colour = COLOURS[(number - 1) % #COLOURS + 1]
  local dashes = DASHES[(number - 1) % #DASHES + 1]
  return {
    line = ('fill="none" stroke="%s" stroke-width="1.5" stroke-dasharray="%s"'):format(colour, dashes),
    marker = ('fill="%s" stroke="%s"'):format(number > #MARKERS and "#fff" or colour, colour),
    bar = ('fill="none" stroke="%s"'):format(colour),
    outline = MARKERS[(number - 1) % #MARKERS + 1],
  }
end

---@alias Spot { x: number, y: number, mark: Mark }

---Of the spots in one column of pixels, only the highest and the lowest show.
---@param spots Spot[] from left to right
---@return string
local function polyline(spots)
  local points, first = {}, 1
  while spots[first] do
    local last, low, high = first, first, first
    while spots[last + 1] and spots[last + 1].x - spots[first].x < 0.5 do
      last = last + 1
      low, high = spots[last].y < spots[low].y and last or low, spots[last].y > spots[high].y and last or high
    end
    for _, i in ipairs(low == high and { low } or { math.min(low, high), math.max(low, high) }) do
      points[#points + 1] = ("%.1f,%.1f"):format(spots[i].x, spots[i].y)
    end
    first = last + 1
  end
  return table.concat(points, " ")
end

---@param spots Spot[]
---@param gap number the side of the squares that hold one marker each
---@param is_line boolean whether only their distance along x counts
---@param style Style
---@return string path
local function thinned_markers(spots, gap, is_line, style)
  local taken, path = {}, {}
  for _, spot in ipairs(spots) do
    local cell = spot.x // gap + (is_line and 0 or spot.y // gap * 1e4)
    if not taken[cell] then path[#path + 1] = ("M%.1f %.1f%s"):format(spot.x, spot.y, style.outline) end
    taken[cell] = true
  end
  return table.concat(path)
end

---@param frame Frame
---@param made Figure
---@param number integer of the series
---@param x PlotScale
---@param y PlotScale
local function draw_series(frame, made, number, x, y)
  local canvas, line, style = frame.canvas, made.lines[number], style_of(number)
  local step = x.categories and math.min(0.7 * frame.width / x.categories / #made.lines, 12) or 0
  local left = frame.left + step * (number - (#made.lines + 1) / 2)
  local function y_of(value) return frame.bottom - frame.height * y.share(value) end
  local spots = util.map(
    line.marks,
    function(mark) return { x = left + frame.width * x.share(mark.x), y = y_of(mark.y), mark = mark } end
  )
  local is_line = made.kind == "lines" and not x.categories and not line.is_unjoined
  if is_line then
    table.sort(spots, function(a, b) return a.x < b.x end)
    canvas:add('<polyline points="%s" %s/>', polyline(spots), style.line)
  end
  if line.is_unmarked or #spots > MOST_MARKERS and is_line and #made.lines == 1 then return end
  if #spots > MOST_MARKERS then
    local path = thinned_markers(spots, is_line and frame.width / SPARSE_MARKERS or 3, is_line, style)
    return canvas:add('<path d="%s" %s/>', path, is_line and style.marker or style.marker .. ' opacity="0.6"')
  end
  for _, spot in ipairs(spots) do
    local mark = spot.mark
    if mark.error then
      local low, high = y_of(mark.y - mark.error), y_of(mark.y + mark.error)
      canvas:add('<path d="M%.1f %.1fh6m-3 0V%.1fm-3 0h6" %s/>', spot.x - 3, low, high, style.bar)
    end
    local tip = Canvas.escape(("%s=%s: %s"):format(made.x.key, units.label(mark.x), y.show(mark.y)))
    canvas:add('<path d="M%.1f %.1f%s" %s><title>%s</title></path>', spot.x, spot.y, style.outline, style.marker, tip)
  end
end

---@param frame Frame
---@param made Figure
---@param has_lines boolean
---@return number right its edge
---@return number bottom
local function draw_legend(frame, made, has_lines)
  if made.legend == "" then return frame.right + 24, 0 end
  local canvas, left, title = frame.canvas, frame.right + 20, Canvas.shorten(made.legend, LONGEST_NAME)
  local names = util.map(made.lines, function(line) return Canvas.shorten(line.name, LONGEST_NAME) end)
  local sample = has_lines and 44 or 12
  canvas:text(left, TOP + 10, title, "start")
  for number, name in ipairs(names) do
    local style, at = style_of(number), TOP + 8 + LINE_HEIGHT * number
    if has_lines and not made.lines[number].is_unjoined then
      canvas:add('<path d="M%.1f %dh%d" %s/>', left, at, sample, style.line)
    end
    if not made.lines[number].is_unmarked then
      canvas:add('<path d="M%.1f %d%s" %s/>', left + sample / 2, at, style.outline, style.marker)
    end
    canvas:text(left + sample + 6, at + 4.5, name, "start")
  end
  local width = math.max(Canvas.text_width { title }, sample + 6 + Canvas.text_width(names))
  return left + width + 10, TOP + LINE_HEIGHT * (#names + 1)
end

---@param made Figure
---@param size Size
---@return Frame
---@return number width
---@return number bottom of the legend
local function draw_marks(made, size)
  local xs, ys, reach = values_of(made)
  local x = scales.of(util.merged(made.x, { starts_at_zero = false }), xs, math.max(math.floor(size.width / 60), 4))
  local y = scales.of(made.y, ys, math.floor(size.height / 40) + 1, reach)
  local frame = draw_frame(x, y, size)
  for number = 1, #made.lines do
    draw_series(frame, made, number, x, y)
  end
  return frame, draw_legend(frame, made, made.kind == "lines" and not x.categories)
end

---@param share number from 0 to 1
---@return string
local function ramp(share)
  local at = math.min(share * (#RAMP - 1), #RAMP - 1.0001)
  local from, to = RAMP[math.floor(at) + 1], RAMP[math.floor(at) + 2]
  return ("#%02x%02x%02x"):format(
    table.unpack(util.map(from, function(part, i) return math.floor(part + (to[i] - part) * (at % 1) + 0.5) end))
  )
end

---@param frame Frame
---@param shade PlotScale
---@return number right its edge
local function draw_colour_bar(frame, shade)
  local canvas, left, steps = frame.canvas, frame.right + 18, 48
  for step = 1, steps do
    local top, colour = frame.bottom - frame.height * step / steps, ramp((step - 0.5) / steps)
    canvas:add('<path d="M%.1f %.1fh14v%.1fh-14z" fill="%s"/>', left, top, frame.height / steps + 0.6, colour)
  end
  for _, tick in ipairs(shade.ticks) do
    local at = frame.bottom - frame.height * shade.share(tick.value)
    canvas:add('<path d="M%.1f %.1fh4" stroke="#000"/>', left + 14, at)
    canvas:text(left + 21, at + 4.5, tick.label, "start")
  end
  local right = left + 40 + Canvas.text_width(labels_of(shade.ticks))
  canvas:turned_text(right, TOP + frame.height / 2, shade.title, "middle", 90)
  return right + 12
end

---@param made Figure
---@param size Size
---@return Frame
---@return number width
---@return number bottom
local function draw_heat(made, size)
  local xs, ys = values_of(made)
  local names = util.map(made.lines, function(line) return line.name end)
  local x, y = scales.categories(made.x.title, xs), scales.categories(made.legend, names)
  size = { width = size.width, height = math.max(math.min(size.height, 44 * #names), 190) }
  local shade = scales.of(util.merged(made.y, { starts_at_zero = false }), ys, math.floor(size.height / 30))
  local frame, width, height = draw_frame(x, y, size), size.width / x.categories, size.height / y.categories
  local canvas, border = frame.canvas, math.min(width, height) > 8 and 1 or -0.4
  local texts = util.map(#ys <= 1000 and ys or {}, shade.show)
  local has_numbers = #texts > 0 and Canvas.text_width(texts) < width and height > Canvas.FONT_SIZE + 1
  for _, line in ipairs(made.lines) do
    for _, mark in ipairs(line.marks) do
      local across, down = frame.left + size.width * x.share(mark.x), frame.bottom - size.height * y.share(line.name)
      local share, w, h = shade.share(mark.y), width - border, height - border
      local cell = '<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>'
      canvas:add(cell, across - w / 2, down - h / 2, w, h, ramp(share))
      local ink = share < 0.5 and 'fill="#fff"' or nil
      if has_numbers then canvas:text(across, down + 4.5, shade.show(mark.y), "middle", ink) end
    end
  end
  return frame, draw_colour_bar(frame, shade), 0
end

---@param made Figure
---@param size? Size
---@return string
function svg.draw(made, size)
  if #made.lines == 0 then return Canvas.new():document(1, 1, table.concat(made.notes, "\n")) end
  local draw = made.kind == "heat" and draw_heat or draw_marks
  local frame, width, bottom = draw(made, size or { width = 460, height = 290 })
  local facts = util.append({ ("%s against %s"):format(made.y.title, made.x.title) }, made.source)
  return frame.canvas:document(width, math.max(frame.foot, bottom), table.concat(util.append(facts, made.notes), "\n"))
end

return svg
