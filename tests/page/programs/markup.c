/* Text that looks like markup: </script><img src=x onerror=alert(1)> <!-- &amp; 最大公约数 */
#include <stdio.h>

static const char *echo(const char *text)
{
    char copy[8] = "<b>\"\n";
    printf("%s%s", text, copy);
    return text;
}

int main(void)
{
    echo("</script><script>alert(1)</script>\"'\n\033[31m\377\342\200\256");
    return 0;
}
