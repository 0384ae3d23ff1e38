# Each command arrives on descriptor 3, after its length in ten columns, and is answered with a status line.
$__dshChannel = [IO.FileStream]::new([Microsoft.Win32.SafeHandles.SafeFileHandle]::new(3, $false), 'ReadWrite', 0)
$__dshReader = [IO.BinaryReader]::new($__dshChannel)
function __dshRead([int] $count) { [Text.Encoding]::UTF8.GetString($__dshReader.ReadBytes($count)) }

while ($__dshLength = __dshRead 10) {
    $__dshCommand = __dshRead $__dshLength
    $global:LASTEXITCODE = 0
    $__dshSucceeded = $true
    try {
        # Parsed alone first, so that a syntax error quotes nothing but the command.
        $null = [scriptblock]::Create($__dshCommand)
        # The loop is there for a stray `break`.
        do { . ([scriptblock]::Create($__dshCommand + "`n`n" + '$__dshSucceeded = $?')) | Out-Default } while ($false)
    } catch {
        $__dshSucceeded = $false
        [Console]::WriteLine($_.Exception.GetBaseException().Message)
    }
    $__dshStatus = if ($__dshSucceeded) { 0 } elseif ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }
    $__dshChannel.Write([Text.Encoding]::UTF8.GetBytes("$__dshStatus`n"))
}
